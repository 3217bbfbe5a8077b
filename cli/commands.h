// The commands of `weft`. Each takes its own name as argv[0] and returns the exit status.
#ifndef WEFT_CLI_COMMANDS_H
#define WEFT_CLI_COMMANDS_H

int command_check(int argc, char **argv);
int command_info(int argc, char **argv);
int command_test(int argc, char **argv);

#endif
