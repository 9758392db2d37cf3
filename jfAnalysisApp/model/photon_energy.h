/* A photon's energy and its wavelength. */
#ifndef JF_MODEL_PHOTON_ENERGY_H
#define JF_MODEL_PHOTON_ENERGY_H

/* Their product: Planck's constant times the speed of light. */
#define JF_KEV_ANGSTROMS 12.398419843320026

#endif
