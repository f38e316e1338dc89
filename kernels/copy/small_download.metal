// Gives each byte a word of its own and a mark, so that the host can tell from the word itself that it has arrived.
kernel void post_bytes(device const uchar* source, device uint* words, uint i [[thread_position_in_grid]]) {
  words[i] = 0x100u | source[i];
}
