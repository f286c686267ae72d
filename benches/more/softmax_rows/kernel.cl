// The softmax of each row, with a block of one thread for each, as a first port is often written.
__kernel void softmax_rows(__global const float* in, __global float* out, int columns)
{
    __global const float* scores = in + (size_t)get_group_id(0) * columns;
    __global float* shares = out + (size_t)get_group_id(0) * columns;

    float greatest = scores[0];
    for (int c = 1; c < columns; c++) {
        greatest = fmax(greatest, scores[c]);
    }
    float total = 0.0f;
    for (int c = 0; c < columns; c++) {
        shares[c] = exp(scores[c] - greatest);
        total += shares[c];
    }
    for (int c = 0; c < columns; c++) {
        shares[c] /= total;
    }
}
