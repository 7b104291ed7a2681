// Starts CUDA without having loaded CUPTI, so that the agent must look for it.

#include <cuda.h>

int main()
{
    cuInit(0);
}
