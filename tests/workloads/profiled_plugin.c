#include "burn.h"

void plugin_work(double ms);

void plugin_work(double ms)
{
    BURN(ms);
}
