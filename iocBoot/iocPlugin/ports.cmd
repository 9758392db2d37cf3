# The replay driver (JF:cam1:) feeds the plugin (JF:Ana1:). Behind it, HDF5 writers take the frames
# with their results (JF:HDF1:), the spots (JF:HDFSpots:), the predictions (JF:HDFPredicted:), the
# intensities (JF:HDFIntegrated:), strip clusters (JF:HDFClusters:), single photons (JF:HDFPhotons:)
# and merged hits (JF:HDFHits:). The environment may set JF_PREFIX, JF_QUEUE_SIZE and JF_ASG, and
# JF_PIN=# to leave the buffers pageable.
< envPaths
dbLoadDatabase("$(TOP)/dbd/jfPluginIoc.dbd")
jfPluginIoc_registerRecordDeviceDriver(pdbbase)
epicsEnvSet("EPICS_DB_INCLUDE_PATH", "$(TOP)/db:$(ADCORE)/db")
epicsEnvSet("P", "$(JF_PREFIX=JF:)")
callbackSetQueueSize(5000)

# Before any driver, so that the GPU reads every frame where it lies.
$(JF_PIN=)NDJFAnalysisPinBuffers

jfReplayConfigure("CAM1", 0, 0, 0, 0)
dbLoadRecords("jfReplay.template", "P=$(P),R=cam1:,PORT=CAM1,FILE_ASG=$(JF_ASG=)")

NDJFAnalysisConfigure("ANA1", $(JF_QUEUE_SIZE=20), 0, "CAM1", 0, 0, 0, 0, 0, 16)
dbLoadRecords("NDJFAnalysis.template", "P=$(P),R=Ana1:,PORT=ANA1,NDARRAY_PORT=CAM1,ENABLED=1,XMLSIZE=32768,FILE_ASG=$(JF_ASG=)")
jfSpotTableConfigure("ANA1", "$(P)Ana1:SpotTable")

NDFileHDF5Configure("HDF1", 20, 0, "ANA1", 0)
dbLoadRecords("NDFileHDF5.template", "P=$(P),R=HDF1:,PORT=HDF1,NDARRAY_PORT=ANA1")
NDFileHDF5Configure("HDFSPOTS", 20, 0, "ANA1", 1)
dbLoadRecords("NDFileHDF5.template", "P=$(P),R=HDFSpots:,PORT=HDFSPOTS,NDARRAY_PORT=ANA1,NDARRAY_ADDR=1")
NDFileHDF5Configure("HDFPREDICTED", 20, 0, "ANA1", 2)
dbLoadRecords("NDFileHDF5.template", "P=$(P),R=HDFPredicted:,PORT=HDFPREDICTED,NDARRAY_PORT=ANA1,NDARRAY_ADDR=2")
NDFileHDF5Configure("HDFINTEGRATED", 20, 0, "ANA1", 3)
dbLoadRecords("NDFileHDF5.template", "P=$(P),R=HDFIntegrated:,PORT=HDFINTEGRATED,NDARRAY_PORT=ANA1,NDARRAY_ADDR=3")
NDFileHDF5Configure("HDFCLUSTERS", 20, 0, "ANA1", 7)
dbLoadRecords("NDFileHDF5.template", "P=$(P),R=HDFClusters:,PORT=HDFCLUSTERS,NDARRAY_PORT=ANA1,NDARRAY_ADDR=7")
NDFileHDF5Configure("HDFPHOTONS", 20, 0, "ANA1", 9)
dbLoadRecords("NDFileHDF5.template", "P=$(P),R=HDFPhotons:,PORT=HDFPHOTONS,NDARRAY_PORT=ANA1,NDARRAY_ADDR=9")
NDFileHDF5Configure("HDFHITS", 20, 0, "ANA1", 10)
dbLoadRecords("NDFileHDF5.template", "P=$(P),R=HDFHits:,PORT=HDFHITS,NDARRAY_PORT=ANA1,NDARRAY_ADDR=10")
