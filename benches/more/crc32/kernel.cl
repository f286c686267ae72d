// The CRC-32 of each packet, a byte at a time through a table of 256 words.
__kernel void crc32(__global const uchar* packets, int packet_size, int n,
                    __global const uint* table, __global uint* checksums)
{
    int i = get_global_id(0);
    if (i >= n) return;

    __global const uchar* packet = packets + (size_t)i * packet_size;
    uint crc = 0xffffffffu;
    for (int j = 0; j < packet_size; j++) {
        crc = table[(crc ^ packet[j]) & 0xff] ^ (crc >> 8);
    }
    checksums[i] = ~crc;
}
