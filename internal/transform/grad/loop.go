package grad

func (s step) loop() ([]node, error) { return nil, &Error{s.Origin} }
