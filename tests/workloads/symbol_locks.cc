// Blocks for ever on a std::mutex or, given "condition", on a std::condition_variable.
#include <condition_variable>
#include <cstring>
#include <mutex>

namespace shop
{
struct Till {
    std::mutex mutex;
    std::condition_variable opened;
    volatile int visits = 0;

    __attribute__((noinline)) void queue(bool on_condition)
    {
        std::unique_lock<std::mutex> held(mutex);
        if (on_condition)
            opened.wait(held, [this] { return visits > 0; });
        else
            mutex.lock();
        visits = 1;
    }
};
} // namespace shop

int main(int, char **arguments)
{
    shop::Till till;
    till.queue(std::strcmp(arguments[1], "condition") == 0);
    return till.visits;
}
