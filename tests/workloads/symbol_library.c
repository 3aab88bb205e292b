#include <unistd.h>

int wait_in_library(void);

int wait_in_library(void)
{
    return pause() + 1;
}
