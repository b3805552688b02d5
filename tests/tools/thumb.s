@ SPDX-License-Identifier: LGPL-2.1-or-later
@ An Arm program with one Thumb function. It is never run.
	.thumb
	.globl _start
	.type _start, %function
_start:
	nop
	bx lr
	.size _start, . - _start
