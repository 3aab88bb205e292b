/* Pieces of assembly for the loops of every architecture. */
#pragma once

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are pieces of assembly. */
/* clang-format off */
#ifdef __x86_64__
#define ROUNDS(body) ".p2align 6\n1:\n" body "\ndec %[rounds]\njnz 1b\n"
#else
#define ROUNDS(body) ".p2align 6\n1:\n" body "\nsubs %[rounds], %[rounds], #1\nb.ne 1b\n"
#endif

/* `k` is each of those numbers in turn. */
#define EACH(numbers, code) ".irp k," numbers "\n" code "\n.endr\n"
#define EIGHT(code) EACH("0,1,2,3,4,5,6,7", code)
/* clang-format on */
/* NOLINTEND(bugprone-macro-parentheses) */
