# Starts an example IOC. Where the build has autosave, the settings are kept in settings.sav, in the
# IOC's own folder or in JF_SAVE_DIR.

# IF_AUTOSAVE is "#" unless AUTOSAVE is set, since the macro's name is then another.
epicsEnvSet("COMMENT", "#")
epicsEnvSet("IF_AUTOSAVE", "$(COMMENT$(AUTOSAVE=)=)")

$(IF_AUTOSAVE)set_requestfile_path("$(TOP)/db")
$(IF_AUTOSAVE)set_requestfile_path("$(ADCORE=.)/db")
$(IF_AUTOSAVE)set_requestfile_path(".")
$(IF_AUTOSAVE)set_savefile_path("$(JF_SAVE_DIR=.)")
$(IF_AUTOSAVE)save_restoreSet_DatedBackupFiles(0)
$(IF_AUTOSAVE)save_restoreSet_UseStatusPVs(0)
# Text is held in waveforms, which only the second pass restores.
$(IF_AUTOSAVE)set_pass0_restoreFile("settings.sav")
$(IF_AUTOSAVE)set_pass1_restoreFile("settings.sav")
iocInit
$(IF_AUTOSAVE)create_monitor_set("settings.req", 4, "P=$(JF_PREFIX=JF:)")
