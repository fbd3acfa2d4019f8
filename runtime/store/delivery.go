package store

import "context"

// DeliveryState is how far an outbox message has come.
type DeliveryState string

// The states. A message that is DeliveryHeld waits for a digest, and one that is DeliveryFailed was given up.
const (
	DeliveryWaiting DeliveryState = "waiting"
	DeliveryHeld    DeliveryState = "held"
	DeliverySent    DeliveryState = "sent"
	DeliveryFailed  DeliveryState = "failed"
)

// Delivery is what became of an outbox message, or of the digest that has taken its place.
type Delivery struct {
	// State is "" if the message is no longer stored.
	State DeliveryState `json:"status,omitempty"`
	// Reason is why it, or the one ahead of it, was not delivered.
	Reason string `json:"reason,omitempty"`
}

func (tx *tx) delivery(id int64) (d Delivery) {
	var chat string
	for id != 0 {
		message := id
		id, d = 0, Delivery{}
		tx.each(`SELECT chat, carrier, error, CASE WHEN sent IS NULL THEN 'waiting' WHEN sent = 0 THEN 'held' WHEN error = '' THEN 'sent' ELSE 'failed' END
			FROM outbox WHERE id = ?`, []any{message}, []any{&chat, &id, &d.Reason, &d.State}, func() bool { return false })
	}
	switch {
	case (d.State == DeliveryWaiting || d.State == DeliveryHeld) && tx.held():
		d.Reason = ErrHeld.Error()
	case d.State == DeliveryHeld:
		d.Reason = "hourly_sends is spent"
	case d.State == DeliveryWaiting && d.Reason == "":
		d.Reason = tx.nextOutboxMessage(chat).Error
	}
	return d
}

// DeliveryStatus tells whether a message still waits, and why it, or the one ahead of it, was not delivered.
func (s *Store) DeliveryStatus(ctx context.Context, id int64) (waiting bool, reason string, err error) {
	var d Delivery
	err = s.view(ctx, func(tx *tx) { d = tx.delivery(id) })
	return d.State == DeliveryWaiting || d.State == DeliveryHeld, d.Reason, err
}

// RunDeliveries returns what became of a run's sends, by their Position.
func (s *Store) RunDeliveries(ctx context.Context, run int64) (byPosition map[int]Delivery, err error) {
	byPosition = map[int]Delivery{}
	err = s.view(ctx, func(tx *tx) {
		for _, m := range all(tx, func(m *OutboxMessage) []any { return []any{&m.ID, &m.Position} },
			"SELECT id, position FROM outbox WHERE run = ? AND run != 0 AND position != 0", run) {
			byPosition[m.Position] = tx.delivery(m.ID)
		}
	})
	return byPosition, err
}
