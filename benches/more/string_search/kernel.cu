// Counts the places where a pattern occurs in a text.
extern "C" __global__ void string_search(const char* text, int length, const char* pattern,
                                         int pattern_length, int* count)
{
    int start = blockIdx.x * blockDim.x + threadIdx.x;
    if (start > length - pattern_length) return;

    for (int j = 0; j < pattern_length; j++) {
        if (text[start + j] != pattern[j]) return;
    }
    atomicAdd(count, 1);
}
