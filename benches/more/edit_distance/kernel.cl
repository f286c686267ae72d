#define MAX_LENGTH 32

// Levenshtein distance from a query to each word. Words are padded to MAX_LENGTH bytes.
__kernel void edit_distance(__global const char* words, __global const int* lengths, int n,
                            __global const char* query, int query_length, __global int* distances)
{
    int w = get_global_id(0);
    if (w >= n) return;

    int row[MAX_LENGTH + 1];
    for (int j = 0; j <= query_length; j++) {
        row[j] = j;
    }
    for (int i = 0; i < lengths[w]; i++) {
        char letter = words[w * MAX_LENGTH + i];
        int diagonal = row[0];
        row[0] = i + 1;
        for (int j = 1; j <= query_length; j++) {
            int replaced = diagonal + (letter != query[j - 1]);
            diagonal = row[j];
            row[j] = min(replaced, min(row[j], row[j - 1]) + 1);
        }
    }
    distances[w] = row[query_length];
}
