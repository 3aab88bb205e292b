#include "burn.h"

namespace geometry
{
template <typename Number> struct Grid {
    __attribute__((noinline)) void relax(Number ms)
    {
        BURN(ms);
    }
};
} // namespace geometry

int main(int count, char **)
{
    geometry::Grid<int>().relax(150 * count);
}
