/* Scales an image, and takes it through JPEG and PNG, without the library's own SIMD. */
#define STBI_NO_SIMD
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_RESIZE_IMPLEMENTATION
#define STB_IMAGE_WRITE_IMPLEMENTATION
#include <stb/stb_image.h>
#include <stb/stb_image_resize.h>
#include <stb/stb_image_write.h>

enum { SMALL = 512, LARGE = 1024 };
static unsigned char small[SMALL * SMALL * 3], large[LARGE * LARGE * 3], file[8 << 20];
static int length;

static void append(void *unused, void *bytes, int count) {
  memcpy(file + length, bytes, count);
  length += count;
}

static unsigned decoded_sum(void) {
  int width, height, channels;
  unsigned char *pixels = stbi_load_from_memory(file, length, &width, &height, &channels, 3);
  if (!pixels) exit(1);
  unsigned sum = 0;
  for (int i = 0; i < width * height * 3; i++) sum += pixels[i];
  stbi_image_free(pixels);
  length = 0;
  return sum;
}

int main(void) {
  for (int i = 0; i < SMALL * SMALL * 3; i++) {
    int x = i / 3 % SMALL, y = i / 3 / SMALL;
    small[i] = (x * x + y * y) / (200 + i % 3 * 90) + (x ^ y) % 9;
  }
  for (int quality = 30; quality < 100; quality += 8) {
    stbir_resize_uint8(small, SMALL, SMALL, 0, large, LARGE, LARGE, 0, 3);
    stbi_write_jpg_to_func(append, NULL, LARGE, LARGE, 3, large, quality);
    printf("%u\n", decoded_sum());
  }
  stbi_write_png_to_func(append, NULL, SMALL, SMALL, 3, small, 0);
  printf("%u\n", decoded_sum());
}
