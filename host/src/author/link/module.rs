//! Merging core modules into one.

use std::collections::{BTreeMap, HashMap};
use std::convert::Infallible;

use anyhow::{Result, bail, ensure};
use wasm_encoder as encode;
use wasm_encoder::reencode::{self, Reencode};
use wasmparser::{self as parse, ExternalKind as Kind, Operator, Payload};

use super::items::{Index, Item, Spaces, next};

/// An instance of a module, with its imports resolved.
pub struct Library<'a> {
    sections: Vec<Payload<'a>>,
    imports: Vec<(parse::Import<'a>, Item)>,
    spaces: Spaces,
}

impl<'a> Library<'a> {
    /// Numbers its definitions after those `defined` so far, and gives its exports too.
    pub fn new(
        sections: Vec<Payload<'a>>,
        imports: Vec<(parse::Import<'a>, Item)>,
        defined: &mut [u32; 4],
    ) -> Result<(Self, HashMap<&'a str, Item>)> {
        let (mut spaces, mut exports) = (Spaces::default(), HashMap::new());
        for &(_, item) in &imports {
            spaces.of(item.kind())?.push(item);
        }
        for section in &sections {
            let (kind, count) = match section {
                Payload::FunctionSection(all) => (Kind::Func, all.count()),
                Payload::TableSection(all) => (Kind::Table, all.count()),
                Payload::MemorySection(all) => (Kind::Memory, all.count()),
                Payload::GlobalSection(all) => (Kind::Global, all.count()),
                Payload::TagSection(_) => bail!("a library uses exceptions"),
                Payload::StartSection { .. } => bail!("a library has a start function"),
                Payload::ExportSection(all) => {
                    for export in all.clone() {
                        let export = export?;
                        exports.insert(export.name, spaces.get(export.kind, export.index));
                    }
                    continue;
                }
                _ => continue,
            };
            spaces.of(kind)?.extend((0..count).map(|_| Item::Linked(kind, next(defined, kind))));
        }
        Ok((Self { sections, imports, spaces }, exports))
    }
}

/// The linked module's sections.
#[derive(Default)]
pub struct Module {
    import_count: u32,
    types: encode::TypeSection,
    imports: BTreeMap<u32, encode::EntityType>,
    functions: encode::FunctionSection,
    tables: encode::TableSection,
    memories: encode::MemorySection,
    globals: encode::GlobalSection,
    elements: encode::ElementSection,
    code: encode::CodeSection,
    data: encode::DataSection,
    /// For backtraces.
    names: BTreeMap<u32, String>,
    /// What each global starts as, if that is an `i32`.
    constants: Vec<Option<i32>>,
}

impl Module {
    pub fn new(import_count: u32) -> Self {
        Self { import_count, ..Self::default() }
    }

    pub fn add(&mut self, library: Library) -> Result<()> {
        let mut map = Renumbering {
            spaces: library.spaces,
            import_count: self.import_count,
            first_type: self.types.len(),
            first_element: self.elements.len(),
            first_data: self.data.len(),
            constants: &mut self.constants,
        };
        for (import, item) in library.imports {
            if let Item::Canonical(index) = item {
                self.imports.insert(index, map.entity_type(import.ty)?);
            }
        }
        for section in library.sections {
            match section {
                Payload::TypeSection(all) => map.parse_type_section(&mut self.types, all)?,
                Payload::FunctionSection(all) => map.parse_function_section(&mut self.functions, all)?,
                Payload::TableSection(all) => map.parse_table_section(&mut self.tables, all)?,
                Payload::MemorySection(all) => map.parse_memory_section(&mut self.memories, all)?,
                Payload::GlobalSection(all) => {
                    for global in all {
                        let global = global?;
                        map.constants.push(map.constant(&global.init_expr));
                        map.parse_global(&mut self.globals, global)?;
                    }
                }
                Payload::ElementSection(all) => {
                    for element in all {
                        let element = element?;
                        ensure!(map.is_lazy(&element), "a table's contents are computed");
                        map.parse_element(&mut self.elements, element)?;
                    }
                }
                Payload::CodeSectionEntry(body) => map.parse_function_body(&mut self.code, body)?,
                Payload::DataSection(all) => map.parse_data_section(&mut self.data, all)?,
                Payload::CustomSection(section) => {
                    for parse::Naming { index, name } in function_names(&section) {
                        self.names.insert(map.function_index(index)?, name.to_owned());
                    }
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn finish(self, exported: &[(Item, u32)]) -> Result<encode::Module> {
        ensure!(self.imports.len() == self.import_count as usize, "no library imports one of the functions");
        let mut imports = encode::ImportSection::new();
        for (index, kind) in self.imports {
            imports.import("", &index.to_string(), kind);
        }
        let mut exports = encode::ExportSection::new();
        for (name, (item, _)) in exported.iter().enumerate() {
            exports.export(&name.to_string(), item.kind().into(), item.index(self.import_count));
        }
        let (mut names, mut functions) = (encode::NameSection::new(), encode::NameMap::new());
        self.names.iter().for_each(|(index, name)| functions.append(*index, name));
        names.functions(&functions);

        let mut module = encode::Module::new();
        module.section(&self.types).section(&imports).section(&self.functions).section(&self.tables);
        module.section(&self.memories).section(&self.globals).section(&exports).section(&self.elements);
        module.section(&encode::DataCountSection { count: self.data.len() });
        module.section(&self.code).section(&self.data).section(&names);
        Ok(module)
    }
}

fn function_names<'a>(section: &parse::CustomSectionReader<'a>) -> Vec<parse::Naming<'a>> {
    let parse::KnownCustom::Name(names) = section.as_known() else { return Vec::new() };
    let functions = names.map_while(Result::ok).find_map(|names| match names {
        parse::Name::Function(functions) => Some(functions),
        _ => None,
    });
    functions.into_iter().flatten().flatten().collect()
}

/// From one library's indices to the linked module's.
struct Renumbering<'a> {
    spaces: Spaces,
    import_count: u32,
    first_type: u32,
    first_element: u32,
    first_data: u32,
    constants: &'a mut Vec<Option<i32>>,
}

impl Renumbering<'_> {
    fn index(&self, kind: Kind, old: u32) -> u32 {
        self.spaces.get(kind, old).index(self.import_count)
    }

    /// The value of a sum of numbers and globals.
    fn constant(&self, expression: &parse::ConstExpr) -> Option<i32> {
        expression.get_operators_reader().into_iter().try_fold(0i32, |sum, operator| {
            let term = match operator.ok()? {
                Operator::I32Const { value } => value,
                Operator::GlobalGet { global_index } => {
                    self.constants[self.index(Kind::Global, global_index) as usize]?
                }
                Operator::I32Add | Operator::End => 0,
                _ => return None,
            };
            Some(sum.wrapping_add(term))
        })
    }

    /// Wasmtime would fill any other segment, and all that follow it, for each instance.
    fn is_lazy(&self, element: &parse::Element) -> bool {
        let parse::ElementKind::Active { offset_expr, .. } = &element.kind else { return true };
        matches!(element.items, parse::ElementItems::Functions(_)) && self.constant(offset_expr).is_some()
    }
}

impl Reencode for Renumbering<'_> {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Index {
        Ok(self.index(Kind::Func, old))
    }

    fn table_index(&mut self, old: u32) -> Index {
        Ok(self.index(Kind::Table, old))
    }

    fn memory_index(&mut self, old: u32) -> Index {
        Ok(self.index(Kind::Memory, old))
    }

    fn global_index(&mut self, old: u32) -> Index {
        Ok(self.index(Kind::Global, old))
    }

    fn type_index(&mut self, old: u32) -> Index {
        Ok(self.first_type + old)
    }

    fn element_index(&mut self, old: u32) -> Index {
        Ok(self.first_element + old)
    }

    fn data_index(&mut self, old: u32) -> Index {
        Ok(self.first_data + old)
    }

    /// A library's addresses are relative to imported globals, which are now known.
    fn const_expr(&mut self, expression: parse::ConstExpr) -> Result<encode::ConstExpr, reencode::Error> {
        match self.constant(&expression) {
            Some(value) => Ok(encode::ConstExpr::i32_const(value)),
            None => reencode::utils::const_expr(self, expression),
        }
    }
}
