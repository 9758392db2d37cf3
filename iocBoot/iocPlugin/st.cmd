#!../../bin/linux-x86_64/jfPluginIoc
< ports.cmd
iocInit
