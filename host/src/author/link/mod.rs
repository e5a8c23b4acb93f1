//! Links the shared libraries in a component from componentize-py into one core module.
//!
//! Apart, they import their function table, which Wasmtime must then fill for each instance, and
//! thousands of each other's items. A module's own table is filled lazily, and its own items cost nothing.

mod items;
mod module;

use std::collections::HashMap;
use std::convert::Infallible;

use anyhow::{Context, Result, ensure};
use wasm_encoder::reencode::{Reencode, ReencodeComponent, RoundtripReencoder};
use wasm_encoder::{self as encode, ComponentSection, ExportKind, ModuleArg, RawSection};
use wasmparser::{self as parse, ExternalKind as Kind, Parser, Payload};

use items::{Index, Item, Spaces, next};
use module::{Library, Module};

/// The core instance of the linked module. The one before it holds its imports.
const LINKED: u32 = 1;

/// Gives a component with the same imports, exports and behaviour.
pub fn link(component: &[u8]) -> Result<Vec<u8>> {
    let linked = || {
        // This makes it safe to follow the component's indices.
        parse::Validator::new().validate_all(component)?;
        let linked = Component::read(component)?.finish()?;
        // GC would let a constant read one of the module's own globals, and the engine has it off.
        let features = parse::WasmFeatures::default() - parse::WasmFeatures::GC;
        parse::Validator::new_with_features(features).validate_all(&linked)?;
        anyhow::Ok(linked)
    };
    linked().context("cannot link the libraries in componentize-py's output")
}

/// The component, as it is read and written anew.
#[derive(Default)]
struct Component<'a> {
    modules: Vec<&'a [u8]>,
    instances: Vec<HashMap<&'a str, Item>>,
    spaces: Spaces,
    libraries: Vec<Library<'a>>,
    /// The count of the libraries' definitions, by kind.
    defined: [u32; 4],
    /// The count of the new component's core items, by kind.
    written: [u32; 4],
    sections: Vec<u8>,
    /// Where the linked module goes, which is just before its first use, and how many functions it imports.
    place: Option<(usize, u32)>,
    /// What the component takes from the linked module, and its index for each.
    exports: Vec<(Item, u32)>,
    has_fixup: bool,
}

impl<'a> Component<'a> {
    fn read(bytes: &'a [u8]) -> Result<Self> {
        let (mut this, mut depth) = (Self::default(), 0);
        for payload in Parser::new(0).parse_all(bytes) {
            match payload? {
                Payload::Version { .. } => depth += 1,
                Payload::End(_) => depth -= 1,
                payload if depth == 1 => this.section(payload, bytes)?,
                _ => {}
            }
        }
        Ok(this)
    }

    fn section(&mut self, payload: Payload<'a>, bytes: &'a [u8]) -> Result<()> {
        match payload {
            Payload::ModuleSection { unchecked_range, .. } => self.modules.push(&bytes[unchecked_range]),
            Payload::InstanceSection(all) => all.into_iter().try_for_each(|it| self.instance(it?))?,
            Payload::ComponentAliasSection(all) => all.into_iter().try_for_each(|it| self.alias(it?))?,
            Payload::ComponentCanonicalSection(all) => {
                all.into_iter().try_for_each(|it| self.canonical(it?))?;
            }
            // It names items by their old indices.
            Payload::CustomSection(section) if section.name() == "component-name" => {}
            other => {
                let (id, range) = other.as_section().context("a section is of an unknown kind")?;
                self.write(&RawSection { id, data: &bytes[range] });
            }
        }
        Ok(())
    }

    fn write(&mut self, section: &impl ComponentSection) {
        section.append_to_component(&mut self.sections);
    }

    fn alias(&mut self, alias: parse::ComponentAlias<'a>) -> Result<()> {
        if let parse::ComponentAlias::CoreInstanceExport { kind, instance_index, name } = alias {
            let item = self.export(instance_index, name)?;
            self.spaces.of(kind)?.push(item);
        } else {
            let alias = RoundtripReencoder.component_alias(alias)?;
            self.write(encode::ComponentAliasSection::new().alias(alias));
        }
        Ok(())
    }

    fn export(&self, instance: u32, name: &str) -> Result<Item> {
        let item = self.instances[instance as usize].get(name);
        item.copied().with_context(|| format!("`{name}` comes from a module that cannot be linked"))
    }

    fn canonical(&mut self, function: parse::CanonicalFunction) -> Result<()> {
        let is_core = !matches!(function, parse::CanonicalFunction::Lift { .. });
        let mut section = encode::CanonicalFunctionSection::new();
        self.parse_component_canonical(&mut section, function)?;
        self.write(&section);
        if is_core {
            let index = next(&mut self.written, Kind::Func);
            self.spaces.of(Kind::Func)?.push(Item::Canonical(index));
        }
        Ok(())
    }

    fn instance(&mut self, instance: parse::Instance<'a>) -> Result<()> {
        let exports = match instance {
            parse::Instance::FromExports(exports) => {
                exports.iter().map(|it| (it.name, self.spaces.get(it.kind, it.index))).collect()
            }
            parse::Instance::Instantiate { module_index, args } => {
                let module = *self.modules.get(module_index as usize).context("a module is imported")?;
                self.instantiate(module, &args)?
            }
        };
        self.instances.push(exports);
        Ok(())
    }

    fn instantiate(
        &mut self,
        bytes: &'a [u8],
        arguments: &[parse::InstantiationArg],
    ) -> Result<HashMap<&'a str, Item>> {
        let sections = Parser::new(0).parse_all(bytes).collect::<Result<Vec<_>, _>>()?;
        let mut imports = Vec::new();
        for section in &sections {
            let Payload::ImportSection(section) = section else { continue };
            for import in section.clone().into_imports() {
                let import = import?;
                let from = arguments.iter().find(|it| it.name == import.module).context("no such import")?;
                imports.push((import, self.export(from.index, import.name)?));
            }
        }
        let early = self.place.map_or(u32::MAX, |(_, imports)| imports);
        if imports.iter().any(|(_, item)| matches!(item, Item::Canonical(index) if *index >= early)) {
            self.keep_fixup(bytes, &imports)?;
            return Ok(HashMap::new());
        }
        let (library, exports) = Library::new(sections, imports, &mut self.defined)?;
        self.libraries.push(library);
        Ok(exports)
    }

    /// Host functions that use the memory can be made only after the module that defines it. One small
    /// module puts them in a table, and has to stay apart.
    fn keep_fixup(&mut self, bytes: &[u8], imports: &[(parse::Import, Item)]) -> Result<()> {
        let is_usual = imports.iter().all(|(import, _)| import.module.is_empty());
        ensure!(is_usual && !self.has_fixup, "a library imports a function that needs its memory");
        self.has_fixup = true;
        let items = imports.iter().map(|&(import, item)| (import.name, item.kind().into(), self.index(item)));
        let items = items.collect::<Vec<_>>();
        self.write(&RawSection { id: encode::ComponentSectionId::CoreModule.into(), data: bytes });
        let mut instances = encode::InstanceSection::new();
        self.write(instances.export_items(items).instantiate(1, [("", ModuleArg::Instance(LINKED + 1))]));
        Ok(())
    }

    /// An item's index in the new component.
    fn index(&mut self, item: Item) -> u32 {
        if let Item::Canonical(index) = item {
            return index;
        }
        if let Some(&(_, index)) = self.exports.iter().find(|(known, _)| *known == item) {
            return index;
        }
        self.place.get_or_insert((self.sections.len(), self.written[Kind::Func as usize]));
        let (kind, name) = (item.kind().into(), &self.exports.len().to_string());
        let alias = encode::Alias::CoreInstanceExport { instance: LINKED, kind, name };
        self.write(encode::ComponentAliasSection::new().alias(alias));
        let index = next(&mut self.written, item.kind());
        self.exports.push((item, index));
        index
    }

    fn finish(self) -> Result<Vec<u8>> {
        let (place, imports) = self.place.context("the component uses no module")?;
        let mut module = Module::new(imports);
        self.libraries.into_iter().try_for_each(|library| module.add(library))?;
        let mut instances = encode::InstanceSection::new();
        instances.export_items((0..imports).map(|index| (index.to_string(), ExportKind::Func, index)));
        instances.instantiate(0, [("", ModuleArg::Instance(LINKED - 1))]);

        let mut bytes = [&encode::Component::HEADER, &self.sections[..place]].concat();
        encode::ModuleSection(&module.finish(&self.exports)?).append_to_component(&mut bytes);
        instances.append_to_component(&mut bytes);
        bytes.extend(&self.sections[place..]);
        Ok(bytes)
    }
}

impl Reencode for Component<'_> {
    type Error = Infallible;

    fn function_index(&mut self, old: u32) -> Index {
        Ok(self.index(self.spaces.get(Kind::Func, old)))
    }

    fn memory_index(&mut self, old: u32) -> Index {
        Ok(self.index(self.spaces.get(Kind::Memory, old)))
    }
}

impl ReencodeComponent for Component<'_> {}
