#!../../bin/linux-x86_64/jfPluginIoc
< ports.cmd
< ../start.cmd
