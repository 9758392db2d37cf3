# The analysis (JF:Ana1:), on EPICS base alone. Its frames come from a player (JF:cam1:), or from
# another IOC over pvAccess (JF:pva1:).
# The environment may set JF_PREFIX, JF_QUEUE_SIZE and JF_ASG.
< envPaths
dbLoadDatabase("$(TOP)/dbd/jfStandaloneIoc.dbd")
jfStandaloneIoc_registerRecordDeviceDriver(pdbbase)
epicsEnvSet("P", "$(JF_PREFIX=JF:)")
callbackSetQueueSize(5000)

jfStandaloneConfigure("ANA1", "CAM1", $(JF_QUEUE_SIZE=20))
dbLoadRecords("$(TOP)/db/jfStandaloneSource.template", "P=$(P),R=cam1:,PORT=CAM1,FILE_ASG=$(JF_ASG=)")
dbLoadRecords("$(TOP)/db/jfStandalone.template", "P=$(P),R=Ana1:,PORT=ANA1,FILE_ASG=$(JF_ASG=)")
jfSpotTableConfigure("ANA1", "$(P)Ana1:SpotTable")

jfWorkerConfigure("ANA1", "PVA1", "$(P)Ana1:")
dbLoadRecords("$(TOP)/db/jfPvaSource.template", "P=$(P),R=pva1:,PORT=PVA1,FILE_ASG=$(JF_ASG=)")
