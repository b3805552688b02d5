// SPDX-License-Identifier: LGPL-2.1-or-later
// Calls a method three times, for uprobes to find.
package main

type T struct{ sum int }

//go:noinline
func (t *T) Add(n int) { t.sum += n }

func main() {
	t := &T{}
	for n := 1; n <= 3; n++ {
		t.Add(n)
	}
}
