// Counts the places where a pattern occurs in a text.
__kernel void string_search(__global const char* text, int length, __global const char* pattern,
                            int pattern_length, __global int* count)
{
    int start = get_global_id(0);
    if (start > length - pattern_length) return;

    for (int j = 0; j < pattern_length; j++) {
        if (text[start + j] != pattern[j]) return;
    }
    atomic_add(count, 1);
}
