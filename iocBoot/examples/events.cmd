# Event lists, merged by pixel in buckets of 10 time units.
# Run it in iocBoot/iocPlugin or iocBoot/iocStandalone, with that folder's program:
#   ../../bin/linux-x86_64/jfPluginIoc ../examples/events.cmd
< ports.cmd

epicsEnvSet("SIM", "InputMode=Events Frames=100 Period=10 Disorder=2")
iocInit

dbpf $(P)cam1:InputMode Events
dbpf $(P)cam1:SimSettings "$(SIM)"

dbpf $(P)Ana1:InputMode Events
dbpf $(P)Ana1:HitWindow 10
dbpf $(P)Ana1:HitLateness 2
