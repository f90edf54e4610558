//! A buffer, and the views of it that expressions hold.

use super::{DType, Kind, Layout, Node, NodeRef, may_overlap};
use crate::device::{Buffer, Device};
use crate::error::Result;
use crate::shape::Shape;
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};

pub(crate) struct Storage {
    pub buffer: Buffer,
    /// Every leaf over this storage except the owning array's own. A write consults them, so that
    /// each keeps the values it was made with.
    readers: Mutex<Vec<Reader>>,
    /// The work spent on searching a crowd of readers, in elements that could have been copied.
    searched: AtomicUsize,
}

/// More readers than this make searching them cost more than a launch.
const CROWD: usize = 1024;

struct Reader {
    /// Kept here so that most readers are ruled out without touching their nodes.
    span: [i64; 2],
    leaf: Weak<Node>,
}

impl Storage {
    pub fn new(buffer: Buffer) -> Arc<Self> {
        Arc::new(Self { buffer, readers: Mutex::default(), searched: AtomicUsize::new(0) })
    }

    pub fn allocate(device: &Device, dtype: DType, shape: Shape) -> Result<Arc<Self>> {
        let bytes = shape.checked()?.len() as u64 * dtype.size() as u64;
        Ok(Self::new(Buffer::new(device, bytes)?))
    }

    pub(super) fn register(&self, leaf: &NodeRef, layout: &Layout) {
        let mut readers = self.readers.lock();
        // Dropped leaves do not sign off. Sweeping only when full keeps the cost per leaf constant.
        if readers.len() == readers.capacity() {
            readers.retain(|reader| reader.leaf.strong_count() > 0);
            let live = readers.len();
            readers.reserve(live);
        }
        readers.push(Reader { span: layout.span(), leaf: Arc::downgrade(leaf) });
    }

    /// The live leaves that may read an element of `region` here.
    pub fn readers_of(&self, region: &Layout) -> impl Iterator<Item = NodeRef> + use<> {
        let [low, high] = region.span();
        let mut found = smallvec::SmallVec::<[NodeRef; 4]>::new();
        let mut readers = self.readers.lock();
        let (is_crowd, mut work) = (readers.len() > CROWD, 0);
        readers.retain(|reader| {
            if reader.span[0] > high || reader.span[1] < low {
                work += 1;
                return !is_crowd || reader.leaf.strong_count() > 0;
            }
            work += 256;
            let Some(node) = reader.leaf.upgrade() else { return false };
            let Kind::Leaf(leaf) = &node.kind else { return false };
            let stays = leaf.moved.get().is_none();
            if stays && may_overlap(&Layout { shape: node.shape, address: leaf.address }, region) {
                found.push(node);
            }
            stays
        });
        if is_crowd {
            self.searched.fetch_add(work, Ordering::Relaxed);
        }
        found.into_iter()
    }

    /// Once this passes an array's length, leaving the readers behind with a copy is the cheaper.
    pub fn searched(&self) -> usize {
        self.searched.load(Ordering::Relaxed)
    }
}
