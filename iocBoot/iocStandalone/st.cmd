#!../../bin/linux-x86_64/jfStandaloneIoc
< ports.cmd
< ../start.cmd
