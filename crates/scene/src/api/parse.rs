//! The symbols that one `.d.ts` file declares.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    Class, ClassElement, Declaration, ExportDefaultDeclarationKind, Function,
    ImportDeclarationSpecifier, MethodDefinitionKind, PropertyKey, Statement, TSAccessibility,
    TSInterfaceDeclaration, TSMethodSignatureKind, TSNamespaceDeclarationBody, TSSignature, TSType,
    VariableDeclarator,
};
use oxc_parser::Parser;
use oxc_span::{GetSpan, SourceType, Span};

use super::{Kind, Member, Role, Symbol, source::Source};

const MAX_NESTING: usize = 1000;

/// The parser's time and memory grow with the square of some kinds of nesting.
fn nests_too_deep(text: &str) -> bool {
    // A `<` in a comment is never closed, so these count only within a statement.
    let (mut brackets, mut angles) = (0_usize, 0_usize);
    text.bytes().any(|byte| {
        match byte {
            b'(' | b'[' | b'{' => brackets += 1,
            b')' | b']' | b'}' => brackets = brackets.saturating_sub(1),
            b'<' => angles += 1,
            b'>' => angles = angles.saturating_sub(1),
            b';' => angles = 0,
            _ => {}
        }
        brackets + angles > MAX_NESTING
    })
}

pub fn symbols(text: &str, file: &str) -> Result<Vec<Symbol>, String> {
    if nests_too_deep(text) {
        return Err(format!("it nests more than {MAX_NESTING} deep"));
    }
    let allocator = Allocator::default();
    let parsed = Parser::new(&allocator, text, SourceType::d_ts()).parse();
    if parsed.panicked {
        let error = parsed.diagnostics.iter().last();
        return Err(error.map_or("it is not TypeScript".into(), ToString::to_string));
    }
    let mut reader = Reader {
        source: Source { text, comments: &parsed.program.comments },
        file: file.into(),
        symbols: Vec::new(),
        by_name: HashMap::new(),
        instances: Vec::new(),
        exports: Vec::new(),
        imports: HashMap::new(),
    };
    reader.statements(&parsed.program.body);
    Ok(reader.exported())
}

struct Reader<'a> {
    source: Source<'a>,
    file: Arc<str>,
    symbols: Vec<Symbol>,
    by_name: HashMap<String, usize>,
    /// Constants, and the names of their types.
    instances: Vec<(String, String)>,
    /// Local names, and the names that they are exported under.
    exports: Vec<(String, String)>,
    /// Local names, and the names that they were imported by.
    imports: HashMap<String, String>,
}

impl Reader<'_> {
    fn member(&self, name: &str, role: Role, span: Span) -> Member {
        let (signature, doc) = (self.source.signature(span), self.source.doc(span.start));
        Member { name: name.into(), key: name.to_lowercase(), role, signature, doc }
    }

    fn keyed(&self, key: &PropertyKey, role: Role, span: Span) -> Option<Member> {
        Some(self.member(&key.static_name()?, role, span))
    }

    /// Declarations of one name merge, as they do in TypeScript. `start` is the statement's.
    fn add(&mut self, name: &str, kind: Kind, head: Span, start: u32) -> &mut Symbol {
        let (signature, doc) = (self.source.signature(head), self.source.doc(start));
        let index = *self.by_name.entry(name.into()).or_insert(self.symbols.len());
        if index == self.symbols.len() {
            self.symbols.push(Symbol {
                name: name.into(),
                key: name.to_lowercase(),
                kind,
                file: Arc::clone(&self.file),
                signatures: Vec::new(),
                doc: None,
                extends: Vec::new(),
                members: Vec::new(),
            });
        }
        let symbol = &mut self.symbols[index];
        if matches!(symbol.kind, Kind::Interface | Kind::Type) {
            symbol.kind = kind;
        }
        symbol.signatures.push(signature);
        symbol.doc = symbol.doc.take().or(doc);
        symbol
    }

    fn statements(&mut self, statements: &[Statement]) {
        for statement in statements {
            let start = statement.span().start;
            match statement {
                Statement::ExportDeclaration(it) => {
                    let known = self.symbols.len();
                    self.declaration(&it.declaration, start);
                    let names = self.symbols[known..].iter().map(|it| it.name.clone());
                    self.exports.extend(names.map(|name| (name.clone(), name)));
                }
                Statement::ExportDefaultDeclaration(it) => match &it.declaration {
                    ExportDefaultDeclarationKind::ClassDeclaration(it) => self.class(it, start),
                    ExportDefaultDeclarationKind::FunctionDeclaration(it) => {
                        self.function(it, start)
                    }
                    ExportDefaultDeclarationKind::TSInterfaceDeclaration(it) => {
                        self.interface(it, start);
                    }
                    _ => {}
                },
                Statement::ImportDeclaration(it) => {
                    for specifier in it.specifiers.iter().flatten() {
                        if let ImportDeclarationSpecifier::ImportSpecifier(it) = specifier {
                            self.imports
                                .insert(it.local.name.to_string(), it.imported.name().to_string());
                        }
                    }
                }
                Statement::ExportNamedDeclaration(it) => {
                    let names =
                        it.specifiers.iter().map(|it| (it.local.name(), it.exported.name()));
                    self.exports.extend(names.map(|(from, to)| (from.to_string(), to.to_string())));
                }
                _ => statement
                    .as_declaration()
                    .into_iter()
                    .for_each(|it| self.declaration(it, start)),
            }
        }
    }

    fn declaration(&mut self, declaration: &Declaration, start: u32) {
        match declaration {
            Declaration::ClassDeclaration(it) => self.class(it, start),
            Declaration::FunctionDeclaration(it) => self.function(it, start),
            Declaration::TSInterfaceDeclaration(it) => self.interface(it, start),
            Declaration::VariableDeclaration(all) => {
                all.declarations.iter().for_each(|it| self.constant(it, start));
            }
            Declaration::TSTypeAliasDeclaration(it) => {
                self.typed(&it.id.name, Kind::Type, it.span, Some(&it.type_annotation), start);
            }
            Declaration::TSEnumDeclaration(it) => {
                let choices = it.body.members.iter();
                let members: Vec<_> = choices
                    .map(|it| self.member(&it.id.static_name(), Role::Property, it.span))
                    .collect();
                let head = Span::new(it.span.start, it.body.span.start);
                self.add(&it.id.name, Kind::Enum, head, start).members.extend(members);
            }
            Declaration::TSExternalModuleDeclaration(it) => {
                it.body.iter().for_each(|block| self.statements(&block.body));
            }
            Declaration::TSNamespaceDeclaration(it) => {
                let mut body = &it.body;
                // `namespace A.B {}` is one inside another.
                while let TSNamespaceDeclarationBody::TSNamespaceDeclaration(inner) = body {
                    body = &inner.body;
                }
                if let TSNamespaceDeclarationBody::TSModuleBlock(block) = body {
                    self.statements(&block.body);
                }
            }
            Declaration::TSGlobalDeclaration(it) => self.statements(&it.body.body),
            Declaration::TSImportEqualsDeclaration(_) => {}
        }
    }

    fn function(&mut self, function: &Function, start: u32) {
        if let Some(id) = &function.id {
            self.add(&id.name, Kind::Function, function.span, start);
        }
    }

    fn class(&mut self, class: &Class, start: u32) {
        let Some(id) = &class.id else { return };
        let is_open = |access| access != Some(TSAccessibility::Private);
        let members = class.body.body.iter().filter_map(|element| match element {
            ClassElement::MethodDefinition(it) if is_open(it.accessibility) => {
                let role = match it.kind {
                    MethodDefinitionKind::Constructor => Role::Constructor,
                    MethodDefinitionKind::Method => Role::Method,
                    MethodDefinitionKind::Get | MethodDefinitionKind::Set => Role::Accessor,
                };
                self.keyed(&it.key, role, it.span)
            }
            ClassElement::PropertyDefinition(it) if is_open(it.accessibility) => {
                self.keyed(&it.key, Role::Property, it.span)
            }
            ClassElement::AccessorProperty(it) if is_open(it.accessibility) => {
                self.keyed(&it.key, Role::Accessor, it.span)
            }
            _ => None,
        });
        let members: Vec<_> = members.collect();
        let base = class.heritage.as_ref().map(|it| self.last_name(it.expression.span()));
        let symbol = self.add(
            &id.name,
            Kind::Class,
            Span::new(class.span.start, class.body.span.start),
            start,
        );
        symbol.extends.extend(base);
        symbol.members.extend(members);
    }

    fn interface(&mut self, interface: &TSInterfaceDeclaration, start: u32) {
        let members = self.listed(&interface.body.body);
        let bases: Vec<_> =
            interface.extends.iter().map(|it| self.last_name(it.type_name.span())).collect();
        let head = Span::new(interface.span.start, interface.body.span.start);
        let symbol = self.add(&interface.id.name, Kind::Interface, head, start);
        symbol.extends.extend(bases);
        symbol.members.extend(members);
    }

    fn constant(&mut self, constant: &VariableDeclarator, start: u32) {
        let Some(name) = constant.id.get_identifier_name() else { return };
        let kind = constant.type_annotation.as_ref().map(|it| &it.type_annotation);
        if let Some(TSType::TSTypeReference(it)) = kind {
            self.instances.push((name.to_string(), self.last_name(it.type_name.span())));
        }
        self.typed(&name, Kind::Constant, constant.span, kind, start);
    }

    fn typed(&mut self, name: &str, kind: Kind, mut head: Span, of: Option<&TSType>, start: u32) {
        let mut members = Vec::new();
        if let Some(TSType::TSTypeLiteral(literal)) = of {
            head.end = literal.span.start + 1;
            members = self.listed(&literal.members);
        }
        self.add(name, kind, head, start).members.extend(members);
    }

    fn listed(&self, signatures: &[TSSignature]) -> Vec<Member> {
        let member = |signature: &TSSignature| match signature {
            TSSignature::TSPropertySignature(it) => self.keyed(&it.key, Role::Property, it.span),
            TSSignature::TSMethodSignature(it) => {
                let is_method = it.kind == TSMethodSignatureKind::Method;
                self.keyed(&it.key, if is_method { Role::Method } else { Role::Accessor }, it.span)
            }
            TSSignature::TSConstructSignatureDeclaration(it) => {
                Some(self.member("constructor", Role::Constructor, it.span))
            }
            TSSignature::TSCallSignatureDeclaration(it) => {
                Some(self.member("", Role::Method, it.span))
            }
            TSSignature::TSIndexSignature(_) => None,
        };
        signatures.iter().filter_map(member).collect()
    }

    fn last_name(&self, path: Span) -> String {
        let name = path.source_text(self.source.text).rsplit('.').next().unwrap_or_default().trim();
        self.imports.get(name).map_or(name, String::as_str).into()
    }

    /// The symbols under the names by which they are imported.
    fn exported(self) -> Vec<Symbol> {
        let mut symbols: Vec<_> = self.symbols.into_iter().map(Some).collect();
        let instances: HashMap<_, _> = self.instances.into_iter().collect();
        let unchanged = self.exports.iter().filter(|(local, exported)| local == exported);
        let mut named: HashSet<_> = unchanged.map(|(local, _)| local).collect();
        for (local, exported) in self.exports.iter().filter(|(a, b)| a != b && b != "default") {
            let Some(&index) = self.by_name.get(local) else { continue };
            if !named.insert(local) {
                let alias = symbols[index].as_ref().map(|symbol| symbol.alias(exported));
                symbols.push(alias);
                continue;
            }
            // `declare const graphics: Graphics; export { graphics as Graphics }`
            let class =
                instances.get(local).and_then(|name| Some((name, *self.by_name.get(name)?)));
            if let Some((name, class)) = class
                && let Some(found) = symbols[class].clone().filter(|it| it.kind == Kind::Class)
            {
                symbols[index] = Some(Symbol { kind: Kind::Singleton, ..found });
                symbols[class].take_if(|_| name == exported);
            }
            if let Some(symbol) = &mut symbols[index] {
                (symbol.name, symbol.key) = (exported.clone(), exported.to_lowercase());
            }
        }
        symbols.into_iter().flatten().collect()
    }
}

#[cfg(test)]
#[path = "parse_tests.rs"]
mod tests;
