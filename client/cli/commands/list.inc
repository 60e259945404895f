// Every command, in the order of 'tfctl --help'. Each line names a Command of this directory.
COMMAND(SHOW_COMMAND)
COMMAND(CHECK_COMMAND)
COMMAND(RUN_COMMAND)
COMMAND(PS_COMMAND)
COMMAND(CANCEL_COMMAND)
