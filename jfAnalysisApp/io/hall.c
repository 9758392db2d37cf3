/* Lattice centring in the Hall symbols of space groups. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "io/expt.h"
#include "model/cell.h"

static const jf_basis unchanged = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/* Reads one coordinate of a change of basis, such as "1/2*x-y/2+1/4", without its constant. */
static const char *parse_row(const char *text, double row[3])
{
    double factor = 1;
    int axis = -1;
    for (char *end;; text++) {
        const int letter = tolower((unsigned char)*text);
        if (strchr("+-,)", letter)) {
            if (axis >= 0)
                row[axis] += factor;
            if (letter != '+' && letter != '-')
                return letter ? text + 1 : text;
            factor = letter == '-' ? -1 : 1;
            axis = -1;
        } else if (letter >= 'x' && letter <= 'z') {
            axis = letter - 'x';
        } else if (isdigit(letter)) {
            const double number = (double)strtol(text, &end, 10);
            factor *= text[-1] == '/' ? 1 / number : number;
            text = end - 1;
        }
    }
}

/* A bracket without commas only shifts the origin. */
static jf_basis change_of_basis(const char *symbol)
{
    const char *text = strchr(symbol, '(');
    if (!text || !strchr(text, ','))
        return unchanged;
    double rows[3][3] = {{0}};
    text++;
    for (int i = 0; i < 3; i++)
        text = parse_row(text, rows[i]);
    return (jf_basis){{{rows[0][0], rows[1][0], rows[2][0]},
                       {rows[0][1], rows[1][1], rows[2][1]},
                       {rows[0][2], rows[1][2], rows[2][2]}}};
}

static bool allows(int32_t centring, const jf_basis *basis, jf_vec3 hkl)
{
    const jf_basis primitive = jf_primitive(basis, (jf_centring)centring);
    for (int i = 0; i < 3; i++)
        if (!(fabs(remainder(jf_dot(hkl, primitive.v[i]), 1)) < 1e-6))
            return false;
    return true;
}

/* Whether `candidate` has the absences that `centring` has in the new basis. */
static bool same_absences(int32_t candidate, int32_t centring, const jf_basis *basis)
{
    enum { PERIOD = 6 };
    for (int h = 0; h < PERIOD; h++)
        for (int k = 0; k < PERIOD; k++)
            for (int l = 0; l < PERIOD; l++)
                if (allows(candidate, &unchanged, jf_vec(h, k, l)) !=
                    allows(centring, basis, jf_vec(h, k, l)))
                    return false;
    return true;
}

bool jf_hall_centring(const char *symbol, int32_t *centring, jf_error *error)
{
    const char letter = (char)toupper((unsigned char)symbol[strspn(symbol, " -")]);
    const jf_centring named = jf_centring_of_letter(letter);
    const jf_basis basis = change_of_basis(symbol);
    if (JF_CENTRING_LETTERS[named] == letter)
        for (*centring = JF_CENTRING_P; *centring <= JF_CENTRING_R; ++*centring)
            if (same_absences(*centring, (int32_t)named, &basis))
                return true;
    return jf_fail(error, "the Hall symbol is not centred P, A, B, C, I, F or obverse R");
}
