"""Random machine code, dense in what makes patching hard, must compute the same and be counted."""
import random
from pathlib import Path

import pytest

from guest import tiers
from harness import counts, run
from patched import record_patched

FUNCTIONS = 300
# Each changes the running value in rax, or keeps it in a register that a hook might spoil.
PLAIN = ["inc %rax", "not %eax", "cltq", "xchg %eax, %edx", "xchg %rax, %r11", "add %r10, %rax",
         "add %rax, %r10", "xor %r11, %rax", "rol $7, %rax", "add salt(%rip), %rax", "nop",
         "addq $77, salt(%rip)", "lea 9(%rax, %rax, 4), %rax", "add %edx, %esi", "add %esi, %eax"]
MAIN = """
#include <stdio.h>
extern long calls[], fuel;
extern void *table[];
long start(void *function);
int main(void)
{
    for (int i = 0; i < FUNCTIONS; i++) {
        fuel = 20;
        calls[i]++;
        printf("value %ld\\n", start(table[i]));
    }
    for (int i = 0; i < FUNCTIONS; i++)
        printf("f%d %ld\\n", i, calls[i]);
}
"""
START = """
.data
.globl calls, fuel, table, start
salt: .quad 1
fuel: .quad 0
calls: .zero 8 * {count}
table: .quad {names}
.section .note.GNU-stack, "", @progbits
.text
start: mov $1, %eax; mov $2, %edx; mov $3, %esi; mov $4, %r10d; mov $5, %r11d
call *%rdi
add %rdx, %rax; add %rsi, %rax; add %r10, %rax; add %r11, %rax
ret
"""


def random_function(rng, number):
    """Calls go only to the next few, and every loop and counted call uses up fuel."""
    def label():
        return f".L{number}_{rng.randint(0, length)}"

    length = rng.choice([0, 1, 1, 2, 3, 5, 9, 40])
    later = range(number + 1, min(number + 6, FUNCTIONS))
    lines = [f".type f{number}, @function", f"f{number}: .cfi_startproc"]
    lines += ["endbr64"] * (rng.random() < 0.15)
    for step in range(length):
        lines.append(f".L{number}_{step}:")
        kind, ahead = rng.random(), f".L{number}_{rng.randint(step + 1, length)}"
        callee = rng.choice(later) if later else None
        if kind < 0.15:
            lines += ["decq fuel(%rip)", f"jns {label()}"]
        elif kind < 0.25:
            lines += ["test $1, %al", f"jne {ahead}", *["ret"] * (rng.random() < 0.4)]
        elif kind < 0.3:
            lines.append(f"jmp {ahead}")
        elif kind < 0.35:
            lines.append(rng.choice(["call shared", "call *pointer(%rip)"]))
        elif kind < 0.45 and callee:
            way = rng.choice([f"call f{callee}", f"jmp f{callee}",
                              f"call *table+{8 * callee}(%rip)"])
            lines += ["decq fuel(%rip)", f"js {ahead}", f"incq calls+{8 * callee}(%rip)", way]
        else:
            lines.append(rng.choice(PLAIN))
    lines += [f".L{number}_{length}: ret", ".cfi_endproc", f".size f{number}, . - f{number}"]
    return lines + [f".nops {rng.randint(1, 12)}"] * (rng.random() < 0.3)


SHARED = """
.type shared, @function
shared: .cfi_startproc; imul $33, %rax, %rax; inc %rax; ret; .cfi_endproc; .size shared, . - shared
.data
pointer: .quad shared
"""


@pytest.mark.parametrize("seed", tiers([(seed,) for seed in range(40)], lambda seed: seed < 4))
def test_random_code(seed):
    rng = random.Random(seed)
    names = [f"f{number}" for number in range(FUNCTIONS)]
    code = [line for number in range(FUNCTIONS) for line in random_function(rng, number)]
    Path("code.s").write_text(START.format(count=FUNCTIONS, names=", ".join(names))
                              + "\n".join(code) + SHARED)
    Path("main.c").write_text(MAIN)
    run("gcc", f"-DFUNCTIONS={FUNCTIONS}", "main.c", "code.s", "-o", "random",
        *["-no-pie"] * (seed % 2))
    program = Path("random").resolve()
    called = {name: int(calls) for name, calls in map(str.split, run(program).stdout.splitlines())}

    for chosen in (names, rng.sample(names, FUNCTIONS // 5)):
        outcome = record_patched(program, options=["-P", ";".join(chosen), "--no-libcall"])
        assert len(outcome.reasons) < len(chosen) / 4, "few but those of one byte"
        assert counts() == {name: called[name] for name in chosen if name not in outcome.reasons}
