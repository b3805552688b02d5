/* SPDX-License-Identifier: LGPL-2.1-or-later */
/* Calls each of its functions once, for uprobes to find. */

namespace shop
{
struct Cart {
	int add(int count) const
	{
		return count;
	}
	int add(int count, char unit) const
	{
		return count + unit;
	}
	bool operator<(const Cart &) const
	{
		return false;
	}
};

template <typename T> T twice(T value)
{
	return value + value;
}
} // namespace shop

/* These stand in for a Rust program, with the symbols of both of rustc's schemes. */
void older_rust() asm("_ZN4shop4Till4open17h0123456789abcdefE");
void newer_rust() asm("_RNvMCs1234_4shopNtB2_4Till5close");
void older_rust()
{
}
void newer_rust()
{
}

extern "C" {
static void hidden()
{
}
}

int main()
{
	shop::Cart cart;

	older_rust();
	newer_rust();
	hidden();
	return cart.add(0) + cart.add(0, 0) + shop::twice(0) + (cart < cart);
}
