// Package pack lays out strings of bytes so that they overlap wherever their readers cannot tell.
package pack

import (
	"cmp"
	"encoding/binary"
	"index/suffixarray"
	"slices"
)

// An Item is a string of bytes that needs a place.
type Item struct {
	Bytes []byte
	// Least, unless it is zero, asks for a varint after the bytes, of at least that value.
	Least uint32
	// Fixed keeps the item out of any other.
	Fixed bool
}

// A Place is an offset in an item.
type Place struct{ Host, Offset int }

// These bound the time that [Nest] takes. Few long items recur, and a short one is soon found if it occurs at all.
const (
	longestGuest  = 48
	longestHost   = 512
	mostHostBytes = 1 << 19
	mostTries     = 16
)

// longestVarint keeps a length that is borrowed from another item so small that an address plus it cannot overflow.
const longestVarint = 3

// Nest returns a place for each item: inside a longer one if that has its bytes, and otherwise at its own start.
// The host of every place is of the second kind.
func Nest(items []Item) []Place {
	var text []byte
	var hosts, starts []int
	for i, item := range items {
		if len(item.Bytes) <= longestHost && len(text) < mostHostBytes {
			hosts, starts = append(hosts, i), append(starts, len(text))
			text = append(text, item.Bytes...)
		}
	}
	index := suffixarray.New(text)

	places := make([]Place, len(items))
	var guests []int
	for i, item := range items {
		places[i].Host = i
		if !item.Fixed && len(item.Bytes) <= longestGuest {
			guests = append(guests, i)
		}
	}
	// The longest go first, so that a host has its own place before anything moves in.
	slices.SortStableFunc(guests, func(a, b int) int { return cmp.Compare(len(items[b].Bytes), len(items[a].Bytes)) })
	for _, i := range guests {
		guest := items[i]
		for _, at := range index.Lookup(guest.Bytes, mostTries) {
			next, _ := slices.BinarySearch(starts, at+1)
			host, offset := hosts[next-1], at-starts[next-1]
			if len(items[host].Bytes) > len(guest.Bytes) && guest.fits(items[host].Bytes[offset:]) {
				places[i] = Place{places[host].Host, places[host].Offset + offset}
				break
			}
		}
	}
	return places
}

// fits reports whether there is all that the item needs in some bytes that start as it does.
func (item Item) fits(room []byte) bool {
	if len(room) < len(item.Bytes) {
		return false
	}
	value, n := binary.Uvarint(room[len(item.Bytes):])
	return item.Least == 0 || n > 0 && n <= longestVarint && value >= uint64(item.Least)
}
