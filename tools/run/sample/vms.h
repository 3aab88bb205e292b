/* What cannot wait for the digest when a JVM or Node starts. */
#pragma once

#include "tools/run/session.h"

/* It must come before the profile's, which takes the samples' stacks. */
extern const Collector vm_collector;
