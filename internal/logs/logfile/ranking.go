package logfile

import "slices"

// A Context sums up the observations of one context.
type Context struct {
	Name         string `json:"name"`
	Observations int    `json:"observations"`
	Differ       int    `json:"differ,omitempty"`
	Reward       Float  `json:"reward,omitempty"`
}

// A Ranking keeps the contexts with the highest counts, in constant memory. So a context that
// comes back keeps its earlier counts only if they were enough to stay in the ranking.
type Ranking struct {
	Size int
	By   func(Context) int

	current Context
	top     []Context
}

// Enter returns the sums to which an observation of the named context adds.
func (r *Ranking) Enter(name string) *Context {
	if name != r.current.Name {
		r.leave()
		r.current = Context{Name: name}
		if i := slices.IndexFunc(r.top, func(c Context) bool { return c.Name == name }); i >= 0 {
			r.current = r.top[i]
			r.top = slices.Delete(r.top, i, i+1)
		}
	}
	return &r.current
}

// leave puts the current context in its place, if it ranks at all.
func (r *Ranking) leave() {
	count := r.By(r.current)
	place := len(r.top)
	for place > 0 && r.By(r.top[place-1]) < count {
		place--
	}
	if count > 0 && place < r.Size {
		r.top = slices.Insert(r.top, place, r.current)
		r.top = r.top[:min(len(r.top), r.Size)]
	}
}

// Top ends the ranking and returns it, highest first.
func (r *Ranking) Top() []Context {
	r.leave()
	return r.top
}
