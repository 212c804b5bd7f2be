package hal

import (
	"context"
	"errors"

	"github.com/weft/weft/internal/sys/fault"
)

// FindCompatibleAllocator returns an allocator whose buffers for spec all the
// placements reach directly: that of the first. Each of the devices must be able
// to use such buffers from each of the others, or the error is [ErrUnsupported]
// and names the pair.
func (m *Manager) FindCompatibleAllocator(spec BufferSpec, placements ...*Device) (*Allocator, error) {
	if len(placements) == 0 {
		return nil, fault.New(fault.Argument, "there are no placements")
	}
	for _, d := range placements {
		if err := d.Err(); err != nil {
			return nil, err
		}
		if !m.Has(d) {
			return nil, fault.New(fault.NotFound, "%v is not registered", d)
		}
		if d.allocator.poolFor(spec) == nil {
			return nil, fault.New(fault.Unsupported, "%v has no %s", d, spec.describe())
		}
	}
	for _, user := range placements {
		for _, owner := range placements {
			if !user.allocator.CanUse(&owner.allocator, spec) {
				return nil, fault.New(fault.Unsupported, "%v cannot use %s from %v", user, spec.describe(), owner)
			}
		}
	}
	return &placements[0].allocator, nil
}

// AllocateDeviceLocal returns a buffer in the own memory of the placements, which
// must share it. The spec's type must have [DeviceLocal].
func (m *Manager) AllocateDeviceLocal(ctx context.Context, spec BufferSpec, placements ...*Device) (*Buffer, error) {
	if !spec.Type.Has(DeviceLocal) {
		return nil, fault.New(fault.Argument, "a device-local buffer's type must have device-local, and %v does not", spec.Type)
	}
	return m.allocate(ctx, spec, placements)
}

// AllocateDeviceVisible returns a buffer in host memory that all the placements
// reach directly. The spec's type must have [HostLocal].
func (m *Manager) AllocateDeviceVisible(ctx context.Context, spec BufferSpec, placements ...*Device) (*Buffer, error) {
	if !spec.Type.Has(HostLocal) {
		return nil, fault.New(fault.Argument, "a device-visible buffer's type must have host-local, and %v does not", spec.Type)
	}
	spec.Type |= DeviceVisible
	return m.allocate(ctx, spec, placements)
}

// TryAllocateDeviceVisible is [Manager.AllocateDeviceVisible], except that if the
// placements have no allocator in common it returns a host-only buffer, whose
// type lacks [DeviceVisible] and whose usage lacks [UsageDispatch].
func (m *Manager) TryAllocateDeviceVisible(ctx context.Context, spec BufferSpec, placements ...*Device) (*Buffer, error) {
	b, err := m.AllocateDeviceVisible(ctx, spec, placements...)
	if !errors.Is(err, fault.Unsupported) {
		return b, err
	}
	spec.Type, spec.Usage = spec.Type&^deviceOnly, spec.Usage&^UsageDispatch
	return AllocateHost(ctx, spec)
}

func (m *Manager) allocate(ctx context.Context, spec BufferSpec, placements []*Device) (*Buffer, error) {
	a, err := m.FindCompatibleAllocator(spec, placements...)
	if err != nil {
		return nil, err
	}
	return a.Allocate(ctx, spec)
}
