//! Recognises a known shape by its fixed text, without tokenizing.

use super::class::{Class, FixedText, Found, Policy, fixed_texts};
use super::compare::is_at;
use super::draft::Draft;
use super::keys::{Key, policies};

/// A node keeps at most this many children, so that keys which never repeat cost little.
const MOST_CHILDREN: usize = 24;
const ROOT: usize = 0;
/// The root is nobody's child or sibling, so its number can stand for none.
const NO_NODE: u32 = ROOT as u32;

/// Fixed text, and the value that follows it.
#[derive(Clone, Copy)]
struct Node {
    text_start: u32,
    text_length: u32,
    policy: Policy,
    class: Class,
    /// The first child; at the end of an event, the shape.
    child: u32,
    sibling: u32,
}

/// An event of a known shape.
pub struct Recognised {
    pub shape: u32,
    pub end: usize,
}

pub struct Trie {
    nodes: Vec<Node>,
    text: Vec<u8>,
}

impl Trie {
    pub fn new() -> Self {
        let root = Node {
            text_start: 0,
            text_length: 0,
            policy: Policy::End,
            class: Class::End,
            child: NO_NODE,
            sibling: NO_NODE,
        };
        Self {
            nodes: vec![root],
            text: Vec::new(),
        }
    }

    /// Reads the event whose separator starts at `at` into `draft` and `found`, if its shape is known.
    #[inline]
    pub fn read(
        &self,
        text: &[u8],
        mut at: usize,
        draft: &mut Draft,
        found: &mut Vec<Found>,
    ) -> Option<Recognised> {
        draft.begin();
        found.clear();
        let mut next = self.nodes[ROOT].child;
        while next != NO_NODE {
            let node = self.nodes[next as usize];
            next = node.sibling;
            let length = node.text_length as usize;
            if !is_at(&self.text, node.text_start as usize, length, text, at) {
                continue;
            }
            let start = at + length;
            if node.class == Class::End {
                found.push(Found::end(start));
                return Some(Recognised {
                    shape: node.child,
                    end: start,
                });
            }
            let mark = draft.mark();
            match draft.read(node.policy, text, start) {
                Some(value) if value.class == node.class => {
                    at = value.span.end;
                    next = node.child;
                    found.push(value);
                }
                _ => draft.rewind(mark),
            }
        }
        None
    }

    /// Learns the shape of the event whose separator starts at `start`.
    pub fn learn(&mut self, shape: u32, text: &[u8], start: usize, found: &[Found], keys: &[Key]) {
        let policies = policies(keys).chain([Policy::End]);
        let mut node = ROOT;
        for (fixed, policy) in fixed_texts(text, start, found).zip(policies) {
            let known = self.children(node).find(|&child| self.holds(child, &fixed));
            node = match known {
                Some(child) => child,
                None => self.add_child(node, &fixed, policy),
            };
        }
        self.nodes[node].child = shape;
    }

    fn children(&self, parent: usize) -> impl Iterator<Item = usize> {
        let first = self.nodes[parent].child;
        std::iter::successors(Some(first), |&node| Some(self.nodes[node as usize].sibling))
            .take_while(|&node| node != NO_NODE)
            .map(|node| node as usize)
    }

    fn holds(&self, node: usize, fixed: &FixedText<'_>) -> bool {
        let node = &self.nodes[node];
        node.class == fixed.class
            && self.text[node.text_start as usize..][..node.text_length as usize] == *fixed.bytes
    }

    fn add_child(&mut self, parent: usize, fixed: &FixedText<'_>, policy: Policy) -> usize {
        let new = self.nodes.len();
        // The oldest children are tried first, and the newest makes way when there are too many.
        match self.children(parent).take(MOST_CHILDREN - 1).last() {
            Some(last) => self.nodes[last].sibling = new as u32,
            None => self.nodes[parent].child = new as u32,
        }
        self.nodes.push(Node {
            text_start: self.text.len() as u32,
            text_length: fixed.bytes.len() as u32,
            policy,
            class: fixed.class,
            child: NO_NODE,
            sibling: NO_NODE,
        });
        self.text.extend_from_slice(fixed.bytes);
        new
    }
}
