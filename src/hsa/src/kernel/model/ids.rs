//! The numbers by which the parts of a pipeline refer to each other.

use super::field::Field;

macro_rules! ids {
    ($($name:ident),*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub(crate) u32);

        impl $name {
            pub fn index(self) -> usize {
                self.0 as usize
            }
        }
    )*};
}
ids!(StageId, ProgramId, PortId, InterfaceId, OpaqueId, VariableId);

impl ProgramId {
    /// The program with no actions: a drop, unless the caller goes on.
    pub const NOTHING: ProgramId = ProgramId(0);
}

impl PortId {
    const UNLISTED: u32 = 1 << 31;

    /// The port at this place in a pipeline's list.
    pub const fn listed(index: usize) -> PortId {
        PortId(index as u32 & !Self::UNLISTED)
    }

    /// One of a pipeline's [`other_ports`](Pipeline::other_ports).
    pub fn unlisted(number: u16) -> PortId {
        PortId(Self::UNLISTED | u32::from(number))
    }

    /// The port's number, if it is one of a pipeline's [`other_ports`](Pipeline::other_ports).
    pub fn as_unlisted(self) -> Option<u16> {
        (self.0 >= Self::UNLISTED).then_some(self.0 as u16)
    }
}

impl VariableId {
    /// Lets a rule test the variable. All such tests see one value per packet.
    pub fn field(self) -> Field {
        Field::variable(self.index())
    }
}
