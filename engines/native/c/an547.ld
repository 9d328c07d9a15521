/* QEMU's mps3-an547: the vectors at 0, and all else in 256 MiB of its DDR. */
ENTRY(reset)
SECTIONS {
    .vectors 0 : { KEEP(*(.vectors)) }
    .text 0x60000000 : { *(.text*) *(.rodata*) }
    .ARM.exidx : { *(.ARM.exidx*) }
    .data ALIGN(0x1000) : { *(.data*) }
    .bss : { *(.bss*) *(COMMON) }
    end = .;
    stack_top = 0x70000000;
    ASSERT(end + 0x100000 < stack_top, "the model does not fit the board")
}
