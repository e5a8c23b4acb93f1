package main

import "testing"

func TestEncodingsThatTestCasesCannotHold(t *testing.T) {
	for _, saved := range []string{"\xe9;\x80\x9f", "\xff\xfe\xe9\x00;\x00\xac\x20\x78\x01", "\xfe\xff\x00\xe9\x00;\x20\xac\x01\x78"} {
		if text, encoding := decode([]byte(saved)); text != "é;€Ÿ" {
			t.Errorf("%q was read as %q in %s", saved, text, encoding)
		}
	}
}

func TestNumbersAsPeopleWriteThem(t *testing.T) {
	numbers := map[string]float64{
		"-1.5": -1.5, "1,5": 1.5, "1,234": 1234, "0,125": 0.125, "1,234,567.5": 1234567.5,
		"1.234,5": 1234.5, "1\u00a0234,5": 1234.5, "1e3": 1000,
	}
	for cell, want := range numbers {
		if got, ok := parseNumber(cell, false); !ok || got != want {
			t.Errorf("%q gave %v, %v", cell, got, ok)
		}
	}
	if got, _ := parseNumber("1,234", true); got != 1.234 {
		t.Errorf("a decimal comma gave %v", got)
	}
	for _, cell := range []string{"", ",", "NaN", "1e999", "1,2,3", "2026-01-02", "1.2.2026", "0x10"} {
		if got, ok := parseNumber(cell, false); ok {
			t.Errorf("%q gave %v", cell, got)
		}
	}
}
