/* The main program of both IOCs: runs a start-up script, then the shell until its input ends. */
#include <epicsExit.h>
#include <iocsh.h>

int main(int argc, char **argv)
{
    const int failed = argc > 1 && iocsh(argv[1]) != 0;
    if (!failed)
        iocsh(NULL);
    epicsExit(failed);
    return failed;
}
