// The CRC-32 of each packet, a byte at a time through a table of 256 words.
extern "C" __global__ void crc32(const unsigned char* packets, int packet_size, int n,
                                 const unsigned int* table, unsigned int* checksums)
{
    int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= n) return;

    const unsigned char* packet = packets + (size_t)i * packet_size;
    unsigned int crc = 0xffffffffu;
    for (int j = 0; j < packet_size; j++) {
        crc = table[(crc ^ packet[j]) & 0xff] ^ (crc >> 8);
    }
    checksums[i] = ~crc;
}
