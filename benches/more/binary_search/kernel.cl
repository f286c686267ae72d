// For each key, the first place in a sorted array whose element is not less.
__kernel void binary_search(__global const int* sorted, int size, __global const int* keys,
                            __global int* places, int n)
{
    int i = get_global_id(0);
    if (i >= n) return;

    int key = keys[i];
    int low = 0;
    int high = size;
    while (low < high) {
        int middle = (low + high) / 2;
        if (sorted[middle] < key) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    places[i] = low;
}
