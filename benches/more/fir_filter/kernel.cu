#define TAPS 15

__constant__ short taps[TAPS] = {-120, -310, -240, 620, 2400, 4700, 6700, 7500,
                                 6700, 4700, 2400, 620, -240, -310, -120};

// A low-pass filter for 16-bit sound, in fixed point. The input has TAPS - 1 more samples.
extern "C" __global__ void fir_filter(const short* in, short* out, int n)
{
    int stride = gridDim.x * blockDim.x;
    for (int i = blockIdx.x * blockDim.x + threadIdx.x; i < n; i += stride) {
        int sum = 1 << 14;
        for (int t = 0; t < TAPS; t++) {
            sum += taps[t] * in[i + t];
        }
        out[i] = max(-32768, min(32767, sum >> 15));
    }
}
