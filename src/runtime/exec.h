#pragma once

// Notes how this program was told to join, so that the programs that it runs can be told too.
void exec_start(char *const *environment);
