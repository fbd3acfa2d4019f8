package language

import (
	"math"
	"time"
)

// parseDate is Date.parse by V8's rules: the ISO format as far as the text follows it, and then the loose one that
// browsers have always taken. It returns NaN for what is no date.
func parseDate(text string) float64 {
	p := dateParser{dateTokens: splitDate(text), halfDay: unset, zoneHours: unset, zoneMinutes: unset}
	if !p.readISO() || !p.readLoose() {
		return math.NaN()
	}
	wall, ok := p.wallTime()
	if !ok || math.Abs(wall) > maxTime+dayMilliseconds {
		return math.NaN()
	}
	instant := wall - float64(p.zoneSign*(60*max(0, p.zoneHours)+max(0, p.zoneMinutes)))*60_000
	if p.zoneSign == 0 {
		instant = instantOf(wall)
	}
	if math.Abs(instant) > maxTime {
		return math.NaN()
	}
	return instant
}

const unset = -1

type dateParser struct {
	dateTokens
	iso       bool
	sawNumber bool
	day       []int // up to three numbers, in the text's order
	month     int   // if it was named
	clock     []int // hours, minutes, seconds and milliseconds, as far as they were given
	halfDay   int

	zoneSign, zoneHours, zoneMinutes int // no sign means local time
}

// readISO reads what fits the ISO format, and leaves the rest. After a T nothing else is allowed.
func (p *dateParser) readISO() bool {
	year, ok := p.number(4, 0, 9999)
	if sign := p.peek().sign(); !ok && sign != 0 && len(p.dateTokens) > 1 && p.dateTokens[1].digits == 6 {
		p.next()
		year = sign * p.next().value
		ok = year != 0 || sign > 0
	}
	if !ok {
		return true
	}
	p.day, p.sawNumber = append(p.day, year), true
	for _, highest := range [...]int{12, 31} {
		if !p.skip('-') {
			break
		}
		n, ok := p.number(2, 1, highest)
		if !ok {
			return true
		}
		p.day = append(p.day, n)
	}
	if p.skip(dateT) {
		p.iso = true
		return p.readISOClock() && p.readISOZone() && p.peek().kind == dateEnd
	}
	if p.peek().kind == dateEnd {
		p.iso = true
		p.setZone(0)
	}
	return true
}

func (p *dateParser) readISOClock() bool {
	for _, highest := range [...]int{24, 59, 59} {
		n, ok := p.number(2, 0, highest)
		if !ok {
			return false
		}
		if p.clock = append(p.clock, n); len(p.clock) < 3 && !p.skip(':') {
			return len(p.clock) == 2
		}
	}
	if !p.skip('.') {
		return true
	}
	fraction := p.next()
	p.clock = append(p.clock, fraction.milliseconds())
	return fraction.kind == dateNumber && (p.clock[0] < 24 || fraction.value == 0)
}

func (p *dateParser) readISOZone() bool {
	if p.skip(dateZ) {
		p.setZone(0)
		return true
	}
	if p.peek().sign() == 0 {
		return true
	}
	p.zoneSign = p.next().sign()
	if n, ok := p.number(4, 0, 2359); ok {
		p.zoneHours, p.zoneMinutes = n/100, n%100
		return p.zoneMinutes < 60
	}
	var ok bool
	if p.zoneHours, ok = p.number(2, 0, 23); !ok || !p.skip(':') {
		return false
	}
	p.zoneMinutes, ok = p.number(2, 0, 59)
	return ok
}

func (p *dateParser) setZone(hours int) {
	p.zoneSign, p.zoneHours, p.zoneMinutes = 1, hours, 0
	if hours < 0 {
		p.zoneSign, p.zoneHours = -1, -hours
	}
}

func (p *dateParser) readLoose() bool {
	for ok := true; ok; {
		switch token := p.next(); {
		case token.kind == dateEnd:
			return true
		case token.kind == dateNumber:
			ok = p.readNumber(token.value)
		case token.kind == dateHalfDay && len(p.clock) > 0:
			p.halfDay = token.value
		case token.kind == dateMonth:
			p.month = token.value
			p.skip('-')
		case (token.kind == dateZone || token.kind == dateZ) && p.sawNumber:
			p.setZone(token.value)
		case token.kind >= 'a': // other words may come first, as the day of the week does
			ok = !p.sawNumber && p.peek().kind != dateNumber
		case token.sign() != 0 && (p.zoneHours == 0 && p.zoneMinutes == 0 || len(p.clock) > 0):
			ok = p.readOffset(token.sign())
		case token.sign() != 0 || token.kind == ')':
			ok = !p.sawNumber
		}
	}
	return false
}

func (p *dateParser) readNumber(n int) bool {
	p.sawNumber = true
	fitsClock := (len(p.clock) == 1 || len(p.clock) == 2) && n < 60 || len(p.clock) == 3 && n < 1000
	switch {
	case p.skip(':'):
		if p.clock = append(p.clock, n); p.skip(':') {
			p.clock = append(p.clock, 0)
			return len(p.clock) == 2
		}
		p.skip('.')
		return len(p.clock) <= 4
	case p.skip('.') && fitsClock:
		fraction := p.next()
		p.endClock(n, fraction.milliseconds())
		return fraction.kind == dateNumber
	case p.zoneHours != unset && p.zoneMinutes == unset && n < 60:
		p.zoneMinutes = n
		return true
	case fitsClock:
		p.endClock(n)
		next := p.peek()
		return next.kind == dateEnd || next.kind == dateSpace || next.kind == dateZ || next.sign() != 0
	}
	p.day = append(p.day, n)
	p.skip('-')
	return len(p.day) <= 3
}

// endClock adds the clock's last numbers, and zeros for those that are left out.
func (p *dateParser) endClock(last ...int) {
	p.clock = append(append(p.clock, last...), 0, 0, 0, 0)[:4]
}

// readOffset reads what follows a sign: 8, 0800 or 08:00.
func (p *dateParser) readOffset(sign int) bool {
	var n dateToken
	if p.peek().kind == dateNumber {
		n = p.next()
	}
	p.zoneSign, p.sawNumber = sign, true
	switch {
	case p.peek().kind == ':':
		p.zoneHours, p.zoneMinutes = n.value, unset
	case n.digits == 1, n.digits == 2:
		p.zoneHours, p.zoneMinutes = n.value, 0
	case n.digits == 3, n.digits == 4:
		p.zoneHours, p.zoneMinutes = n.value/100, n.value%100
	default:
		return false
	}
	return true
}

// wallTime puts the day and the clock together, as if they were in UTC.
func (p *dateParser) wallTime() (milliseconds float64, ok bool) {
	year, month, day := p.calendarDay()
	p.endClock()
	hour, minute, second, millisecond := p.clock[0], p.clock[1], p.clock[2], p.clock[3]
	if p.halfDay != unset {
		if hour > 12 {
			return 0, false
		}
		hour = hour%12 + p.halfDay
	}
	validDay := len(p.day) > 0 && 1 <= month && month <= 12 && 1 <= day && day <= 31
	validClock := hour < 24 && minute < 60 && second < 60 && millisecond < 1000 || hour == 24 && minute+second+millisecond == 0
	seconds := time.Date(year, time.Month(month), day, hour, minute, second, 0, time.UTC).Unix()
	return float64(seconds)*1000 + float64(millisecond), validDay && validClock
}

func (p *dateParser) calendarDay() (year, month, day int) {
	n := [3]int{1, 1, 1}
	copy(n[:], p.day)
	switch yearFirst := p.iso || n[0] < 1 || n[0] > 31; {
	case p.month == 0 && yearFirst:
		year, month, day = n[0], n[1], n[2]
	case p.month == 0:
		month, day, year = n[0], n[1], n[2]
	case yearFirst:
		year, month, day = n[0], p.month, n[1]
	default:
		day, month, year = n[0], p.month, n[1]
	}
	switch {
	case p.iso || year < 0:
	case year < 50:
		year += 2000
	case year < 100:
		year += 1900
	}
	return year, month, day
}
