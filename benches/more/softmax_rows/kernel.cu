// The softmax of each row, with a block of one thread for each, as a first port is often written.
extern "C" __global__ void softmax_rows(const float* in, float* out, int columns)
{
    const float* scores = in + (size_t)blockIdx.x * columns;
    float* shares = out + (size_t)blockIdx.x * columns;

    float greatest = scores[0];
    for (int c = 1; c < columns; c++) {
        greatest = fmaxf(greatest, scores[c]);
    }
    float total = 0.0f;
    for (int c = 0; c < columns; c++) {
        shares[c] = expf(scores[c] - greatest);
        total += shares[c];
    }
    for (int c = 0; c < columns; c++) {
        shares[c] /= total;
    }
}
