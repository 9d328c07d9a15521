#!/bin/sh
# Runs the model under QEMU: sh run.sh INPUT... OUTPUT...
# An input's file holds the raw bytes of one sample or more.
set -eu
if [ $$# -ne $file_count ]; then
    echo "usage: sh $$0 INPUT... OUTPUT..., with $input_count inputs and $output_count outputs" >&2
    exit 2
fi
here=$$(dirname "$$0")
work=$$(mktemp -d)
trap 'rm -r "$$work"' EXIT

arm-none-eabi-gcc -mcpu=$cpu -mthumb -mfloat-abi=hard -O1 -nostartfiles --specs=rdimon.specs \
    -T "$$here/an547.ld" "$$here"/*.c "$$here"/*.o -lm -o "$$work/program.elf"

place=0
for file; do
    [ $$place -ge $input_count ] || cp -- "$$file" "$$work/file$$place"
    place=$$((place + 1))
done
status=0
(cd "$$work" && qemu-system-arm -M mps3-an547 -nographic -nic none -semihosting -kernel program.elf \
    </dev/null 2>log) || status=$$?
sed '/has no peer/d' "$$work/log" >&2 # The board's Ethernet port is left unplugged.
[ $$status -eq 0 ] || exit $$status

place=0
for file; do
    [ $$place -lt $input_count ] || cp -- "$$work/file$$place" "$$file"
    place=$$((place + 1))
done
