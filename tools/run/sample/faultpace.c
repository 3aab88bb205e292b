#include "tools/run/sample/faultpace.h"

enum { FREE_FAULTS = 3000, FAULTS_A_SECOND = 3000 };
enum { REST_NS = 150000000, TRIAL_NS = 2000000, TRIAL_FAULTS = 30 };

bool fault_pace_changes(FaultPace *pace, uint64_t now, bool in_storm, GRand *chance)
{
    double passed_s = pace->asked_at ? (double)(now - pace->asked_at) / 1e9 : 0;
    pace->asked_at = now;
    pace->spent = MAX(pace->spent + pace->timed - FAULTS_A_SECOND * passed_s, 0);
    pace->timed = 0;
    if (now < pace->due)
        return false;
    pace->due = 0;
    if (pace->rests ? in_storm && !pace->counted : !in_storm && pace->spent <= FREE_FAULTS)
        return false;
    pace->rests = !pace->rests;
    pace->counted = 0;
    pace->spent = FREE_FAULTS - TRIAL_FAULTS;
    pace->due = now + (pace->rests ? (uint64_t)(g_rand_double_range(chance, 0.5, 1.5) * REST_NS)
                                   : TRIAL_NS);
    return true;
}
