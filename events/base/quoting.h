/* Words as a shell reads them. */
#pragma once

/* A command line that a shell would read back as these words. Free it. */
char *command_text(char *const *words);
