/* Built once for each kernel file. KIT_PTX names the file that nvcc made of it. */

#ifndef KIT_PTX
#define KIT_PTX "kernels.kit.ptx"
#endif

__asm__(".pushsection .rodata\n"
        "kit_ptx: .incbin \"" KIT_PTX "\"\n"
        ".byte 0\n"
        ".popsection");
extern const char kit_ptx[] __attribute__((visibility("hidden")));

const char *kit_image(void)
{
    return kit_ptx;
}
