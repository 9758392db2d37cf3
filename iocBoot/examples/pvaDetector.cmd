# A detector that serves its frames to workers, as JF:Pva1:Image; docs/cluster.md has the rest.
# It needs an ADCore built with WITH_PVA=YES. Run it in iocBoot/iocPlugin:
#   ../../bin/linux-x86_64/jfPluginIoc ../examples/pvaDetector.cmd
< ports.cmd

NDPvaConfigure("PVA1", 20, 0, "CAM1", 0, "$(P)Pva1:Image", 0, 0, 0, 0)
dbLoadRecords("NDPva.template", "P=$(P),R=Pva1:,PORT=PVA1,NDARRAY_PORT=CAM1,ENABLED=1")
iocInit

# It then loses no frame to a queue of its own, and copies none.
dbpf $(P)Pva1:BlockingCallbacks Yes
dbpf $(P)Pva1:ArrayCallbacks Disable
# The plugin only gathers.
dbpf $(P)Ana1:EnableCallbacks Disable
