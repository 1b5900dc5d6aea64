//! Searching the symbols of a project's packages.

use std::sync::Arc;

use super::{Kind, Member, Name, Package, Symbol};

const MAX_ANCESTORS: usize = 16;

pub struct Index(pub Vec<Arc<Package>>);

pub struct Match<'a> {
    pub package: &'a Package,
    pub symbol: &'a Symbol,
    /// The members that the query names.
    pub members: Vec<&'a Member>,
}

impl Index {
    fn symbols(&self, only: Option<Name>) -> impl Iterator<Item = (&Package, &Symbol)> {
        let packages = self.0.iter().filter(move |it| only.is_none_or(|name| name == it.name));
        packages.flat_map(|package| package.symbols.iter().map(move |symbol| (&**package, symbol)))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.symbols(None).map(|(_, symbol)| symbol.name.as_str())
    }

    /// Best first. `Owner.member` looks among the members of such owners, inherited ones too.
    pub fn search(&self, query: &str, only: Option<Name>) -> Vec<Match<'_>> {
        let query = query.trim().trim_end_matches("()").to_lowercase();
        let (owner, word) = query.rsplit_once('.').map_or((None, &*query), |(a, b)| (Some(a), b));
        // `THREE.Mesh` names no owner.
        let owner = owner.map(|it| it.trim_start_matches("three.")).filter(|it| *it != "three");
        let mut found = Vec::new();
        for (package, symbol) in self.symbols(only) {
            let is_named = |member: &&Member| member.key.contains(word);
            let mut members: Vec<_> = match owner {
                Some(owner) if !symbol.key.contains(owner) => continue,
                Some(_) => {
                    let line = [symbol].into_iter().chain(self.ancestors(package, symbol));
                    line.flat_map(|it| &it.members).filter(is_named).collect()
                }
                None => symbol.members.iter().filter(is_named).collect(),
            };
            members.sort_by_key(|member| member.key != word);
            let name = owner.unwrap_or(word);
            let rank = match members.first() {
                None if owner.is_some() => continue,
                _ if symbol.key == name => 0,
                Some(member) if member.key == word && !symbol.key.contains(name) => 2,
                _ if symbol.key.starts_with(name) => 1,
                _ if symbol.key.contains(name) => 3,
                Some(_) => 4,
                None => continue,
            };
            found.push((rank, Match { package, symbol, members }));
        }
        found.sort_by_key(|(rank, Match { symbol, .. })| {
            (*rank, obscurity(symbol), symbol.key.len())
        });
        found.into_iter().map(|(_, found)| found).collect()
    }

    /// The symbols of that name, in any letter case, with the likeliest first.
    pub fn named(&self, name: &str, only: Option<Name>) -> Vec<(&Package, &Symbol)> {
        let name = name.trim().trim_start_matches("THREE.");
        let key = name.to_lowercase();
        let mut found: Vec<_> = self.symbols(only).filter(|(_, it)| it.key == key).collect();
        found.sort_by_key(|(_, symbol)| (symbol.name != name, obscurity(symbol)));
        found
    }

    /// Nearest first.
    pub fn ancestors<'a>(&'a self, package: &'a Package, symbol: &'a Symbol) -> Vec<&'a Symbol> {
        let mut line = vec![(package, symbol)];
        let mut next = 0;
        while let Some(&(package, child)) = line.get(next).filter(|_| line.len() <= MAX_ANCESTORS) {
            for base in &child.extends {
                // OHZI's PerspectiveCamera extends three.js's, so a name can be its own base.
                let is_new = |it: &Symbol| !line.iter().any(|(_, known)| std::ptr::eq(*known, it));
                let candidates =
                    self.symbols(None).filter(|(_, it)| it.name == *base && is_new(it));
                let nearest = candidates.min_by_key(|(other, it)| {
                    let is_elsewhere = other.name != package.name;
                    (it.file != child.file || is_elsewhere, obscurity(it), is_elsewhere)
                });
                // A base that two lines share is listed once, and not replaced by a namesake.
                let is_known = line[1..].iter().any(|(_, known)| known.name == *base);
                line.extend(nearest.filter(|_| !is_known));
            }
            next += 1;
        }
        line[1..].iter().map(|(_, symbol)| *symbol).collect()
    }
}

/// What people use comes before what only describes it, and three.js itself before its examples.
fn obscurity(symbol: &Symbol) -> (bool, bool) {
    (matches!(symbol.kind, Kind::Interface | Kind::Type), symbol.file.starts_with("examples"))
}
